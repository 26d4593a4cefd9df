-- Begins a hand-over from SQL: a keyed start, or the return of an archived run.
-- A run leaves Redis only once SQL has it. So if it is not here now, and the hold still stands
-- when the caller comes back, then what the caller read in SQL meanwhile is the latest there is.
-- Callers that race share one hold, and the first to come back ends it.
-- request: name (a run id, or `<workflow>/<key>`), hold (a fresh random text)
-- answer:  run, if Redis has it; otherwise hold

local run = redis.call('HGET', key('keys'), request.name)
if not run and load_run(request.name) then run = request.name end
if run then return reply({run = run}) end

redis.call('SET', key('hold', request.name), request.hold, 'NX', 'EX', 60)
return reply({hold = redis.call('GET', key('hold', request.name))})
