-- Gives up a run that has ended, and undoes its effects. It then ends as cancelled.
-- request: run, plan and version (which may have other undos, but the same steps), clears (an undo
--          that is to be made although an earlier attempt may have made it)
-- answer:  result: begun, no_plan, missing, going, nothing (to undo), or again (it had to be settled first)

local run = load_run(request.run)
if not run then return reply({result = 'missing'}) end
if not has_ended(run) then return reply({result = 'going'}) end
if run.followUps or run.reviews then return reply({result = 'again', unsettled = true}) end
if not (run.effects or run.outcome == 'failed' and not run.hasUndone) then return reply({result = 'nothing'}) end
if not load_outline(request.plan) then return reply({result = 'no_plan'}) end

allow_writes_when_full()
move_to_plan(run, request.plan, request.version)
if run.outcome == 'done' then unindex_success(run) end
if request.clears then
  local undo = load_todo(run, request.clears)
  undo.attemptsCleared, undo.isInsistedOn = #undo.attempts, true
  store_todo(run, request.clears, undo)
end
reopen_to_undo(run)
return reply({result = 'begun'})
