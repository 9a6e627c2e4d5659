"""Messages for people. docs/operating/notifications.md describes them.

the event log -> Selection -> Notice -> Digest -> Message -> Sender, and then the cursor moves
"""
