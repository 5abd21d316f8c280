"""The network in the forms that other tools take."""
