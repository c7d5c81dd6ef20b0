"""State machines, their stationary laws, and inference over them."""
