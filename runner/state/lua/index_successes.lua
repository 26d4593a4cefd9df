-- Adds the runs that are done to the index of successes. An earlier release listed only the latest
-- success of each workflow, in a hash, which this deletes.
-- request: ids (of runs that have ended)
-- answer:  nothing

redis.call('DEL', key('successes'))
for _, id in ipairs(request.ids) do
  local run = load_run(id)
  if run and run.status == 'done' then index_success(run) end
end
return reply({})
