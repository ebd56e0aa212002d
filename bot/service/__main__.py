"""The processes of `serve`: `listener FD`, or `consumer scheduler`."""

import socket
import sys

from bot.service import processes
from bot.settings import Settings

if sys.argv[1] == "listener":
    processes.listen(Settings(), socket.socket(fileno=int(sys.argv[2])))
else:
    processes.work(Settings(), sys.argv[1:])
