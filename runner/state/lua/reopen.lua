-- Restarts an ended run. The caller has staged a follow-up for each todo that retrying.py changed.
-- request:  run, revision (of the snapshot that it used), plan, version, done, pins, turn, staging (names
--           the list of follow-ups), followUps (how many)
-- payloads: events of its subtasks (a JSON list), its input, and the last success if that is new
-- answer:   result: reopened, no_plan, or changed (since the snapshot)

local run, staged = load_run(request.run), key('staged', request.staging)
local is_whole = redis.call('LLEN', staged) == request.followUps
if not (is_whole and run and run.revision == request.revision and has_all_above(run)) or run.followUps or run.reviews then
  redis.call('UNLINK', staged)
  return reply({result = 'changed', unsettled = run and is_unsettled(run) and true or nil})
end
local outline = load_outline(request.plan)
if not outline then return reply({result = 'no_plan'}) end

allow_writes_when_full()
run.turn = request.turn
resume_run(run)
local is_new_version = request.version ~= run.version
move_to_plan(run, request.plan, request.version)
if is_new_version then
  apply_outline(run, outline)
  add_to_journal(run, {kind = 'planned', version = run.version, again = true})
end

run.done, run.pins = request.done, request.pins
add_events(run, payload(1))
put_field(run, 'input', payload(2))
if payload(3) then put_field(run, 'last', payload(3)) end
if request.followUps > 0 then
  redis.call('PERSIST', staged)
  redis.call('RENAME', staged, run_key('follow_ups', run.id))
end
follow_up_with(run, {kind = 'resume'})
return reply({result = 'reopened'})
