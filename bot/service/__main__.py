"""The processes of `serve`: `listener FD`, or `consumer scheduler`."""

import socket
import sys

from bot.service import parts
from bot.settings import Settings

if sys.argv[1] == "listener":
    parts.listen(Settings(), socket.socket(fileno=int(sys.argv[2])))
else:
    parts.work(Settings(), sys.argv[1:])
