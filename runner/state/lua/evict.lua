-- Deletes the runs that ended some time ago, and that the archive has as they are.
-- request: age, batch, hideFor; or archived (revisions, by the id of a large run)
-- answer:  evicted (their ids); again (those that had been evicted before);
--          large (a run that SQL has only as a checkpoint, for the caller to
--          archive. Other callers do not see it for a while)

allow_writes_when_full()
local answer, ids = {evicted = {}, again = {}}, {}
for id in pairs(request.archived or {}) do table.insert(ids, id) end
if not request.archived then
  ids = redis.call('ZRANGEBYSCORE', key('ended'), '-inf', now - request.age, 'LIMIT', 0, request.batch)
end

local function evict(run)
  local name = run.key and run.workflow .. '/' .. run.key
  if name and redis.call('HGET', key('keys'), name) == run.id then redis.call('HDEL', key('keys'), name) end
  unindex_success(run)
  remove_run(run.id)
  redis.call('ZREM', key('ended'), run.id)
  redis.call('ZREM', key('unsaved'), run.id)
  table.insert(answer.evicted, run.id)
  if run.wasEvicted then table.insert(answer.again, run.id) end
end

for _, id in ipairs(ids) do
  local run = load_run(id)
  local saved = run and run.saved and run.saved.revision == run.revision and run.saved
  if not run then
    redis.call('ZREM', key('ended'), id)
  elseif request.archived then
    if request.archived[id] == run.revision then evict(run) end
  elseif saved and saved.isArchived then
    evict(run)
  elseif saved and not answer.large then
    answer.large = id
    redis.call('ZADD', key('ended'), now - request.age + request.hideFor, id)
  end
end
return reply(answer)
