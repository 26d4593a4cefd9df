"""What `briefrun worker` becomes, once it has checked the settings, the tools and the stores.

Usage: `python -m workers PROCESSES OPTION...`, with the options of `workers.process`.
"""

import sys
from contextlib import suppress

from runner.engine.stores import Stores
from runner.errors import UnreachableError
from runner.settings import Settings
from workers.logs import log_to_stderr
from workers.supervisor import Supervisor

if __name__ == "__main__":
    log_to_stderr()
    stores = Stores(Settings.load())
    with suppress(UnreachableError):
        _ = stores.server  # Keeps the embedded server going while the children start.
    Supervisor(stores, int(sys.argv[1]), sys.argv[2:]).run()
