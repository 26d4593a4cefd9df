-- Removes a worker that is known to have stopped, and rescues the steps that it had claimed.
-- request: worker, crashBudget
-- answer:  rescued (references)

local rescued = {}
remove_worker(request.worker, rescued)
return reply({rescued = rescued})
