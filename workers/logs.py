"""How the processes of `briefrun worker` log."""

import logging
import warnings


def log_to_stderr() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # Below these levels they tell of every wake-up, and repeat what the heartbeat says.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", category=PendingDeprecationWarning, module="celery")
    # It logs each request's whole address, and a webhook's is a secret.
    logging.getLogger("httpx").setLevel(logging.WARNING)
