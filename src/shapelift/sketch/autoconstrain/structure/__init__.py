"""What a drawing is made of, before any dimension: figures, parts, symmetries and patterns."""
