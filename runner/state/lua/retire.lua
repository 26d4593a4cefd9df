-- Removes a worker that is known to have stopped, and rescues the steps that it had claimed.
-- request: worker, crashBudget
-- answer:  rescued (references), more (there was no room for all)

allow_writes_when_full()
local rescued = {}
local is_removed = remove_worker(request.worker, rescued)
return reply({rescued = rescued, more = not is_removed})
