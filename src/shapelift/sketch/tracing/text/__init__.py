"""Finding, reading and applying written sizes."""
