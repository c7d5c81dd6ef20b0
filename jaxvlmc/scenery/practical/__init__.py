"""The practical method: seed a piece of scenery, grow it, polish it, and join pieces."""
