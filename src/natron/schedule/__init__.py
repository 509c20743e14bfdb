"""Scheduled jobs: what they say, when they are due, and where a minion stores them and its beacons."""
