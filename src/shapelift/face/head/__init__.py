"""The head that a fit returns, with its files and previews."""
