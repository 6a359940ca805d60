--!native
-- The work of both `kernels.rs`, on one array for each field. An entity is an index from 1.
-- The annotations let the code generator use vector instructions without checking types.
type Rows = { { number } }

local SPEED, SIGHT, NEIGHBOURS, SPACING = 30, 28, 6, 14.33
local FULL_HEALTH, RELOAD_TICKS, BURN_TICKS = 100, 16, 16

local BEACONS: { vector } = {
    vector.create(60, 10, -20),
    vector.create(-45, 55, 5),
    vector.create(5, -70, 30),
    vector.create(-30, -25, -60),
    vector.create(25, 40, 65),
    vector.create(-75, -5, 40),
    vector.create(35, -45, -45),
    vector.create(0, 20, -5),
}

local function list<T>(count: number, item_of: (number) -> T): { T }
    local items = table.create(count)
    for index = 1, count do
        items[index] = item_of(index)
    end
    return items
end

local function numbers(start: Rows, place: number): { number }
    return list(#start, function(index)
        return start[index][place]
    end)
end

local function vectors(start: Rows, first: number, axes: number): { vector }
    return list(#start, function(index)
        local row = start[index]
        return vector.create(row[first], row[first + 1], if axes == 3 then row[first + 2] else 0)
    end)
end

local function targets_of(start: Rows, place: number): { number }
    return list(#start, function(index)
        return start[index][place] + 1
    end)
end

local function motion(positions: { vector }, velocities: { vector }, axes: number): () -> Rows
    return function()
        return list(#positions, function(index)
            local p, v = positions[index], velocities[index]
            return if axes == 3
                then { index - 1, p.x, p.y, p.z, v.x, v.y, v.z }
                else { index - 1, p.x, p.y, v.x, v.y }
        end)
    end
end

local function advance(positions: { vector }, velocities: { vector }, dt: number)
    for index = 1, #positions do
        local position: vector, velocity: vector = positions[index], velocities[index]
        positions[index] = position + velocity * dt
    end
end

local function at_full_speed(direction: vector): vector
    return direction * (SPEED / (vector.magnitude(direction) + 0.001))
end

local function hurt(points: number, limit: number, damage: number): number
    return if points <= damage then points - damage + limit else points - damage
end

local workloads = {}

function workloads.move(start: Rows, _: number, dt: number)
    local positions, velocities = vectors(start, 1, 3), vectors(start, 4, 3)
    local function tick()
        advance(positions, velocities, dt)
    end
    return tick, motion(positions, velocities, 3)
end

local function steer(positions: { vector }, velocities: { vector }, dt: number)
    local beacons = BEACONS
    for index = 1, #positions do
        local position: vector, velocity: vector = positions[index], velocities[index]
        local force: vector = vector.zero
        for place = 1, #beacons do
            local beacon: vector = beacons[place]
            local to = beacon - position
            local distance = vector.magnitude(to) + 0.001
            if distance < 70 then
                force += to * (-40 / (distance * distance))
            elseif distance < 120 then
                local around = vector.create(-to.y, to.x, 0.25 * to.z)
                force += around * (0.5 / (vector.magnitude(around) + 0.001))
            elseif vector.dot(to, velocity) < 0 then
                force += to * (1.5 / distance)
            end
        end
        velocity += force * dt
        local speed = vector.magnitude(velocity)
        velocities[index] = if speed > 6 then velocity * (6 / speed) else velocity
    end
end

function workloads.steer(start: Rows, _: number, dt: number)
    local positions, velocities = vectors(start, 1, 3), vectors(start, 4, 3)
    local function tick()
        steer(positions, velocities, dt)
    end
    return tick, motion(positions, velocities, 3)
end

local function chase(positions: { vector }, velocities: { vector }, targets: { number })
    for index = 1, #positions do
        local position: vector, goal: vector = positions[index], positions[targets[index]]
        velocities[index] = at_full_speed(goal - position)
    end
end

function workloads.chase(start: Rows, _: number, dt: number)
    local positions, velocities = vectors(start, 1, 2), vectors(start, 3, 2)
    local targets = targets_of(start, 5)
    local function tick()
        chase(positions, velocities, targets)
        advance(positions, velocities, dt)
    end
    return tick, motion(positions, velocities, 2)
end

function workloads.damage(start: Rows, count: number)
    local timers, targets, damages = numbers(start, 1), targets_of(start, 2), numbers(start, 3)
    local points, limits = table.create(count, FULL_HEALTH), table.create(count, FULL_HEALTH)
    local hit_victims, hit_damages = table.create(count, 0), table.create(count, 0)
    local function tick()
        -- The loops read locals, which cost less than upvalues.
        local timers, points, hits = timers, points, 0
        for index = 1, count do
            local ticks_left = timers[index] - 1
            if ticks_left == 0 then
                ticks_left = RELOAD_TICKS
                hits += 1
                hit_victims[hits], hit_damages[hits] = targets[index], damages[index]
            end
            timers[index] = ticks_left
        end
        for hit = 1, hits do
            local victim = hit_victims[hit]
            points[victim] = hurt(points[victim], limits[victim], hit_damages[hit])
        end
    end
    return tick, function()
        return list(count, function(index)
            return { index - 1, points[index], timers[index] }
        end)
    end
end

-- The bullets are a pool, in which the last takes the place of one that expires.
function workloads.churn(_: Rows, entities: number, dt: number)
    local serials, timers, damages = {}, {}, {}
    local positions: { vector }, velocities: { vector } = {}, {}
    local guns, alive, fired = entities // 25, 0, 0
    local function fire()
        for gun = 0, guns - 1 do
            local index, serial = alive + gun + 1, fired + gun
            serials[index], timers[index], damages[index] = serial, 10 + gun % 31, 1 + gun % 9
            positions[index] = vector.create(gun % 50 * 20, gun // 50 * 20, 0)
            velocities[index] = vector.create(serial % 61 - 30, serial % 47 - 23, 0)
        end
        alive += guns
        fired += guns
    end
    local function tick()
        local timers, positions, velocities, last = timers, positions, velocities, alive
        local dt: number = dt
        for index = last, 1, -1 do
            local ticks_left = timers[index] - 1
            if ticks_left == 0 then
                serials[index], timers[index] = serials[last], timers[last]
                positions[index], velocities[index] = positions[last], velocities[last]
                damages[index] = damages[last]
                last -= 1
            else
                local position: vector, velocity: vector = positions[index], velocities[index]
                timers[index], positions[index] = ticks_left, position + velocity * dt
            end
        end
        alive = last
        fire()
    end
    fire()
    return tick, function()
        return list(alive, function(index)
            return { serials[index], positions[index].x, positions[index].y, timers[index] }
        end)
    end
end

-- Each entity is in one of two packed lists: the unlit, or the fires.
function workloads.status(start: Rows, count: number)
    local positions, timers = vectors(start, 1, 2), numbers(start, 3)
    local points, limits = table.create(count, FULL_HEALTH), table.create(count, FULL_HEALTH)
    local unlit = list(count, function(index)
        return index
    end)
    local burning = table.create(count, 0)
    local fire_timers, fire_damages = table.create(count, 0), table.create(count, 0)
    local fire_count = 0
    local function tick()
        local unlit, timers, points, limits = unlit, timers, points, limits
        local burning, fire_timers, fire_damages = burning, fire_timers, fire_damages
        local old_fires, lit = fire_count, fire_count
        for index = count - lit, 1, -1 do
            local entity = unlit[index]
            local ticks_left = timers[entity] - 1
            if ticks_left == 0 then
                ticks_left = BURN_TICKS
                unlit[index] = unlit[count - lit]
                lit += 1
                burning[lit], fire_timers[lit], fire_damages[lit] = entity, BURN_TICKS, 1
            end
            timers[entity] = ticks_left
        end
        for index = old_fires, 1, -1 do
            local entity, ticks_left = burning[index], fire_timers[index] - 1
            points[entity] = hurt(points[entity], limits[entity], fire_damages[index])
            if ticks_left == 0 then
                burning[index], fire_timers[index] = burning[lit], fire_timers[lit]
                fire_damages[index] = fire_damages[lit]
                lit -= 1
                unlit[count - lit] = entity
            else
                fire_timers[index] = ticks_left
            end
        end
        fire_count = lit
    end
    return tick, function()
        local rows = list(count, function(index)
            local p = positions[index]
            return { index - 1, p.x, p.y, points[index], timers[index], -1 }
        end)
        for index = 1, fire_count do
            rows[burning[index]][6] = fire_timers[index]
        end
        return rows
    end
end

function workloads.flock(start: Rows, count: number, dt: number)
    local positions, velocities = vectors(start, 1, 2), vectors(start, 3, 2)
    local sorted_positions, sorted_velocities = table.clone(positions), table.clone(velocities)
    local side = math.sqrt(count) * SPACING
    -- A border of empty cells spares the search any test for the edge.
    local columns = side // SIGHT + 3
    local starts = table.create(columns * columns + 1, 0)
    local cells, places = table.create(count, 0), table.create(count, 0)
    local nearest, distances = table.create(NEIGHBOURS + 1, 0), table.create(NEIGHBOURS + 1, 0)

    local function sort_by_cell()
        local starts, cells = starts, cells
        for cell = 1, #starts do
            starts[cell] = 0
        end
        for index = 1, count do
            local position: vector = positions[index]
            local cell = (position.y // SIGHT + 1) * columns + position.x // SIGHT + 2
            cells[index] = cell
            starts[cell] += 1
        end
        local past_end = 1
        for cell = 1, #starts do
            past_end += starts[cell]
            starts[cell] = past_end
        end
        for index = 1, count do
            local place = starts[cells[index]] - 1
            starts[cells[index]], places[index] = place, place
            sorted_positions[place], sorted_velocities[place] = positions[index], velocities[index]
        end
    end

    -- Fills `nearest` with places in the sorted arrays, and gives how many.
    local function search(centre: vector, cell: number, own_place: number): number
        local sorted, nearest, distances = sorted_positions, nearest, distances
        local found, reach = 0, SIGHT * SIGHT
        for middle = cell - columns, cell + columns, columns do
            for place = starts[middle - 1], starts[middle + 2] - 1 do
                local other: vector = sorted[place]
                local offset = other - centre
                local squared = vector.dot(offset, offset)
                if squared <= reach and place ~= own_place then
                    local slot = found + 1
                    while slot > 1 and distances[slot - 1] > squared do
                        distances[slot], nearest[slot] = distances[slot - 1], nearest[slot - 1]
                        slot -= 1
                    end
                    distances[slot], nearest[slot] = squared, place
                    found = math.min(found + 1, NEIGHBOURS)
                    if found == NEIGHBOURS then
                        reach = distances[NEIGHBOURS]
                    end
                end
            end
        end
        return found
    end

    local function tick()
        sort_by_cell()
        local dt: number = dt
        for index = 1, count do
            local position: vector, velocity: vector = positions[index], velocities[index]
            local force: vector = vector.zero
            for slot = 1, search(position, cells[index], places[index]) do
                local other: vector = sorted_positions[nearest[slot]]
                local other_velocity: vector = sorted_velocities[nearest[slot]]
                local repulsion: number = 300 / (distances[slot] + 1)
                force += (other_velocity - velocity) * 0.05 - (other - position) * repulsion
            end
            velocity = at_full_speed(velocity + force * dt)
            position += velocity * dt
            positions[index] = vector.create(position.x % side, position.y % side, 0)
            velocities[index] = velocity
        end
    end
    return tick, motion(positions, velocities, 2)
end

return workloads
