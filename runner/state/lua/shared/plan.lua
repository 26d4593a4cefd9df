-- A plan is one version's graph, stored once and counted by the runs that use it.

local function load_outline(plan)
  return read_json(key('plan', plan), 'outline')
end

local function load_node(run, step)
  return read_json(key('plan', run.plan), 'node:' .. step)
end

local function use_plan(plan, runs)
  redis.call('HINCRBY', key('plan', plan), 'runs', runs)
  redis.call('PERSIST', key('plan', plan))
end

local function release_plan(plan)
  if redis.call('HINCRBY', key('plan', plan), 'runs', -1) <= 0 then
    redis.call('UNLINK', key('plan', plan))
  end
end
