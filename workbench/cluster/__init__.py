"""The simulated cluster: the controller, the node daemons, jobs and resources."""
