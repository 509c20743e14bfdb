"""The master. It owns only secrets; all else is in the broker's store, so any number of masters can share a fleet."""
