"""A Redis with no append-only file, which comes back with its last snapshot or with nothing."""

from tests.support.servers import RedisServer


class LossyRedis(RedisServer):
    def __init__(self, site):
        super().__init__(site.folder / "lossy-redis", "--appendonly", "no")
        site.set(redis_url=self.url)
        self._file = self.folder / "dump.rdb"

    def snapshot(self):
        self.redis.save()
        return self._file.read_bytes()

    def come_back(self, snapshot=None):
        self.kill()
        self._file.write_bytes(snapshot) if snapshot else self._file.unlink(missing_ok=True)
        self.start()
