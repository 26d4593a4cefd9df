-- Forgets a worker that is known to have stopped, and rescues whatever it still held.
-- request: worker, crashBudget
-- answer:  rescued (references)

local rescued = {}
forget_worker(request.worker, rescued)
return reply({rescued = rescued})
