-- Locks a run's id or key while the caller looks it up in SQL, to start or restore that run.
--
-- A run leaves Redis only once SQL has it. So if the run is not here now, and the lock still exists
-- when the caller returns, what the caller read in SQL is up to date. Callers that race share one
-- lock, and the first to return deletes it.
-- request: name (a run id, or `<workflow>/<key>`), lock (a new random token)
-- answer:  run, if Redis has it; otherwise lock (the token that it now has)

local run = redis.call('HGET', key('keys'), request.name)
if not run and load_run(request.name) then run = request.name end
if run then return reply({run = run}) end

allow_writes_when_full()
redis.call('SET', key('lock', request.name), request.lock, 'NX', 'EX', 60)
return reply({lock = redis.call('GET', key('lock', request.name))})
