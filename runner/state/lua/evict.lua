-- Deletes archived runs from Redis. A run that has changed since it was archived stays.
-- request: revisions (by run id)
-- answer:  evicted (how many)

local evicted = 0
for id, revision in pairs(request.revisions) do
  local run = load_run(id)
  if not run then
    redis.call('ZREM', key('ended'), id)
  elseif run.revision == revision and has_ended(run) then
    local name = run.key and run.workflow .. '/' .. run.key
    if name and redis.call('HGET', key('keys'), name) == id then
      redis.call('HDEL', key('keys'), name)
    end
    unindex_success(run)
    redis.call('UNLINK', key('run', id), key('journal', id))
    redis.call('ZREM', key('runs'), id)
    redis.call('ZREM', key('ended'), id)
    release_plan(run.plan)
    evicted = evicted + 1
  end
end
return reply({evicted = evicted})
