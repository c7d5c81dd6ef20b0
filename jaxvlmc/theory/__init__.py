"""The results of Garcia and Moreira, and their exact counterparts."""
