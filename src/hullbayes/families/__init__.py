"""Kinds of class density."""
