"""`shapelift demo`: all three parts at work on generated inputs, through the public API."""
