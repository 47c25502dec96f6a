"""Convex hulls in any dimension: membership, distance, gauge, volume, sampling and overlap."""
