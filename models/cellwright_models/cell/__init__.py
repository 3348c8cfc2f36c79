"""What is known of a cell: its ratings, its equivalent-circuit model (ECM), and simulations of it."""
