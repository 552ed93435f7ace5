"""What is assumed: network, regularisation classes, hyperpriors and likelihood."""
