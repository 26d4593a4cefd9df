-- Locks a run's id or key while the caller looks it up in SQL, to start or restore that run.
--
-- A run leaves Redis only once SQL has it. So if the run is not here now, and the lock still exists
-- when the caller returns, what the caller read in SQL is up to date. Callers that race share one
-- lock, and the first to return deletes it.
-- request: names (each a run id, or `<workflow>/<key>`), lock (a new random token)
-- answer:  found (for each name: run, if Redis has it; otherwise token, that its lock now has)

allow_writes_when_full()
local found = {}
for position, name in ipairs(request.names) do
  local run = redis.call('HGET', key('keys'), name)
  if not run and load_run(name) then run = name end
  if not run then redis.call('SET', key('lock', name), request.lock, 'NX', 'EX', 60) end
  found[position] = run and {run = run} or {token = redis.call('GET', key('lock', name))}
end
return reply({found = found})
