"""The local web app. Its server holds no logic of its own: it calls the public API."""
