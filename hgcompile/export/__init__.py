"""Exports give the network in the forms that other tools take."""
