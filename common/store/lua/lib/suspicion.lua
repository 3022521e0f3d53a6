-- suspicion: what follows from the number of workers that died holding a subtask. Pure.
--
-- A suspect uses up part of a worker's tolerance while it runs. The more losses, the fewer suspects share a worker,
-- so one that kills its worker is soon alone, and reaches the last loss while its neighbours get through.
-- store/claims.c charges the same weights.
local suspicion = { TOLERANCE = 64, LOSSES_TO_GIVE_UP = 5 }

function suspicion.weight(losses)
    return losses < 3 and 0 or losses == 3 and 1 or suspicion.TOLERANCE
end

return suspicion
