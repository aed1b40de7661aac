"""The commands that generate data, explore objects and look after rigs."""
