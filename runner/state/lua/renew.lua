-- Renews one lease, if it still stands.
-- request: token, lease
-- answer:  held

return reply({held = renew(request.token) and not is_lingering(request.token)})
