"""What is made of a launch's traces: hot regions, branches and traffic."""
