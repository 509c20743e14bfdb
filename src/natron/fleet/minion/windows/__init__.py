"""What a minion needs on Windows: workers without fork, the service manager's protocol, and the installer's steps."""

NAME = "natron-minion"  # of the service
