"""Who a user is, and which rules they have. The master and the API both log users in with this."""
