-- The work of both `kernels.rs`, on FFI arrays of structs. An entity is an index from 0.
-- Values are stored as floats, and the arithmetic is in doubles.
assert(jit.status(), "the JIT compiler is off")

local ffi = require("ffi")
local floor, min, sqrt = math.floor, math.min, math.sqrt

ffi.cdef([[
    typedef struct { float x, y; } vec2;
    typedef struct { float x, y, z; } vec3;
    typedef struct { int32_t ticks_left, target; float damage; } weapon;
    typedef struct { int32_t victim; float damage; } hit;
    typedef struct { float points, limit; } health;
    typedef struct { double number; float x, y, dx, dy, damage; int32_t ticks_left; } bullet;
    typedef struct { int32_t entity, ticks_left; float damage; } fire;
    typedef struct { float x, y, dx, dy; } boid;
]])

local SPEED, SIGHT, NEIGHBOURS, SPACING = 30, 28, 6, 14.33
local FULL_HEALTH, RELOAD_TICKS, BURN_TICKS, LONGEST_LIFETIME = 100, 16, 16, 40

-- An array whose items are filled from the values `first` to `last` of each starting row.
local function column(ctype, start, first, last)
    local items = ffi.new(ctype .. "[?]", #start)
    for index, row in ipairs(start) do
        items[index - 1] = last and { unpack(row, first, last) } or row[first]
    end
    return items
end

local function list(count, row_of)
    local rows = {}
    for index = 0, count - 1 do
        rows[index + 1] = row_of(index)
    end
    return rows
end

local function full_healths(count)
    return ffi.new("health[?]", count, ffi.new("health", FULL_HEALTH, FULL_HEALTH))
end

local function at_full_speed(x, y)
    local scale = SPEED / (sqrt(x * x + y * y) + 0.001)
    return x * scale, y * scale
end

local function hurt(health, damage)
    local points = health.points - damage
    health.points = points <= 0 and points + health.limit or points
end

local function bodies(start, count)
    local positions, velocities = column("vec3", start, 1, 3), column("vec3", start, 4, 6)
    return positions, velocities, function()
        return list(count, function(index)
            local p, v = positions[index], velocities[index]
            return { index, p.x, p.y, p.z, v.x, v.y, v.z }
        end)
    end
end

local workloads = {}

function workloads.move(start, count, dt)
    local positions, velocities, results = bodies(start, count)
    local function tick()
        for index = 0, count - 1 do
            local p, v = positions[index], velocities[index]
            p.x, p.y, p.z = p.x + v.x * dt, p.y + v.y * dt, p.z + v.z * dt
        end
    end
    return tick, results
end

function workloads.steer(start, count, dt)
    local positions, velocities, results = bodies(start, count)
    local beacons = column("vec3", {
        { 60, 10, -20 }, { -45, 55, 5 }, { 5, -70, 30 }, { -30, -25, -60 },
        { 25, 40, 65 }, { -75, -5, 40 }, { 35, -45, -45 }, { 0, 20, -5 },
    }, 1, 3)
    local forces = ffi.new("vec3[?]", count)
    -- The beacons are the outer loop, since a tracing compiler does badly on short inner ones.
    local function tick()
        ffi.fill(forces, ffi.sizeof(forces))
        for beacon = 0, 7 do
            local bx, by, bz = beacons[beacon].x, beacons[beacon].y, beacons[beacon].z
            for index = 0, count - 1 do
                local p, v, f = positions[index], velocities[index], forces[index]
                local x, y, z = bx - p.x, by - p.y, bz - p.z
                local distance = sqrt(x * x + y * y + z * z) + 0.001
                local strength = 0
                if distance < 70 then
                    strength = -40 / (distance * distance)
                elseif distance < 120 then
                    x, y, z = -y, x, 0.25 * z
                    strength = 0.5 / (sqrt(x * x + y * y + z * z) + 0.001)
                elseif x * v.x + y * v.y + z * v.z < 0 then
                    strength = 1.5 / distance
                end
                f.x, f.y, f.z = f.x + x * strength, f.y + y * strength, f.z + z * strength
            end
        end
        for index = 0, count - 1 do
            local v, f = velocities[index], forces[index]
            local x, y, z = v.x + f.x * dt, v.y + f.y * dt, v.z + f.z * dt
            local scale = min(6 / sqrt(x * x + y * y + z * z), 1)
            v.x, v.y, v.z = x * scale, y * scale, z * scale
        end
    end
    return tick, results
end

function workloads.chase(start, count, dt)
    local positions, velocities = column("vec2", start, 1, 2), column("vec2", start, 3, 4)
    local targets = column("int32_t", start, 5)
    local function tick()
        for index = 0, count - 1 do
            local p, v, goal = positions[index], velocities[index], positions[targets[index]]
            v.x, v.y = at_full_speed(goal.x - p.x, goal.y - p.y)
        end
        for index = 0, count - 1 do
            local p, v = positions[index], velocities[index]
            p.x, p.y = p.x + v.x * dt, p.y + v.y * dt
        end
    end
    return tick, function()
        return list(count, function(index)
            local p, v = positions[index], velocities[index]
            return { index, p.x, p.y, v.x, v.y }
        end)
    end
end

function workloads.damage(start, count)
    local weapons, healths = column("weapon", start, 1, 3), full_healths(count)
    local hits = ffi.new("hit[?]", count)
    local function tick()
        local hit_count = 0
        for index = 0, count - 1 do
            local weapon = weapons[index]
            weapon.ticks_left = weapon.ticks_left - 1
            if weapon.ticks_left == 0 then
                weapon.ticks_left = RELOAD_TICKS
                hits[hit_count].victim, hits[hit_count].damage = weapon.target, weapon.damage
                hit_count = hit_count + 1
            end
        end
        for index = 0, hit_count - 1 do
            hurt(healths[hits[index].victim], hits[index].damage)
        end
    end
    return tick, function()
        return list(count, function(index)
            return { index, healths[index].points, weapons[index].ticks_left }
        end)
    end
end

-- The bullets are a pool, in which the last takes the place of one that expires.
function workloads.churn(_, entities, dt)
    local guns = floor(entities / 25)
    local bullets = ffi.new("bullet[?]", guns * LONGEST_LIFETIME)
    local alive, fired = 0, 0
    local function fire()
        for gun = 0, guns - 1 do
            local bullet, number = bullets[alive + gun], fired + gun
            bullet.number, bullet.damage, bullet.ticks_left = number, 1 + gun % 9, 10 + gun % 31
            bullet.x, bullet.y = gun % 50 * 20, floor(gun / 50) * 20
            bullet.dx, bullet.dy = number % 61 - 30, number % 47 - 23
        end
        alive, fired = alive + guns, fired + guns
    end
    local function tick()
        local count = alive
        for index = count - 1, 0, -1 do
            local bullet = bullets[index]
            bullet.ticks_left = bullet.ticks_left - 1
            if bullet.ticks_left == 0 then
                count = count - 1
                bullets[index] = bullets[count]
            else
                bullet.x, bullet.y = bullet.x + bullet.dx * dt, bullet.y + bullet.dy * dt
            end
        end
        alive = count
        fire()
    end
    fire()
    return tick, function()
        return list(alive, function(index)
            local bullet = bullets[index]
            return { bullet.number, bullet.x, bullet.y, bullet.ticks_left }
        end)
    end
end

-- Each entity is in one of two packed lists: the unlit, or the fires.
function workloads.status(start, count)
    local positions, timers = column("vec2", start, 1, 2), column("int32_t", start, 3)
    local healths = full_healths(count)
    local unlit, fires = ffi.new("int32_t[?]", count), ffi.new("fire[?]", count)
    local fire_count = 0
    for index = 0, count - 1 do
        unlit[index] = index
    end
    local function tick()
        local old_fires, lit = fire_count, fire_count
        for index = count - lit - 1, 0, -1 do
            local entity = unlit[index]
            timers[entity] = timers[entity] - 1
            if timers[entity] == 0 then
                timers[entity] = BURN_TICKS
                local fire = fires[lit]
                fire.entity, fire.ticks_left, fire.damage = entity, BURN_TICKS, 1
                lit = lit + 1
                unlit[index] = unlit[count - lit]
            end
        end
        for index = old_fires - 1, 0, -1 do
            local fire = fires[index]
            hurt(healths[fire.entity], fire.damage)
            fire.ticks_left = fire.ticks_left - 1
            if fire.ticks_left == 0 then
                unlit[count - lit] = fire.entity
                lit = lit - 1
                fires[index] = fires[lit]
            end
        end
        fire_count = lit
    end
    return tick, function()
        local rows = list(count, function(index)
            local p = positions[index]
            return { index, p.x, p.y, healths[index].points, timers[index], -1 }
        end)
        for index = 0, fire_count - 1 do
            rows[fires[index].entity + 1][6] = fires[index].ticks_left
        end
        return rows
    end
end

function workloads.flock(start, count, dt)
    local boids, sorted = column("boid", start, 1, 4), ffi.new("boid[?]", count)
    local side = sqrt(count) * SPACING
    -- A border of empty cells spares the search any test for the edge.
    local columns = floor(side / SIGHT) + 3
    local starts = ffi.new("int32_t[?]", columns * columns + 1)
    local cells, places = ffi.new("int32_t[?]", count), ffi.new("int32_t[?]", count)
    local nearest = ffi.new("int32_t[?]", NEIGHBOURS + 1)
    local distances = ffi.new("double[?]", NEIGHBOURS + 1)

    local function sort_by_cell()
        ffi.fill(starts, ffi.sizeof(starts))
        for index = 0, count - 1 do
            local boid = boids[index]
            local cell = (floor(boid.y / SIGHT) + 1) * columns + floor(boid.x / SIGHT) + 1
            cells[index], starts[cell] = cell, starts[cell] + 1
        end
        for cell = 1, columns * columns do
            starts[cell] = starts[cell] + starts[cell - 1]
        end
        for index = 0, count - 1 do
            local place = starts[cells[index]] - 1
            starts[cells[index]], places[index], sorted[place] = place, place, boids[index]
        end
    end

    -- Fills `nearest` with places in `sorted`, and gives how many.
    local function search(x, y, cell, own_place)
        local found, reach = 0, SIGHT * SIGHT
        for middle = cell - columns, cell + columns, columns do
            for place = starts[middle - 1], starts[middle + 2] - 1 do
                local dx, dy = sorted[place].x - x, sorted[place].y - y
                local squared = dx * dx + dy * dy
                if squared <= reach and place ~= own_place then
                    local slot = found
                    while slot > 0 and distances[slot - 1] > squared do
                        distances[slot], nearest[slot] = distances[slot - 1], nearest[slot - 1]
                        slot = slot - 1
                    end
                    distances[slot], nearest[slot] = squared, place
                    found = min(found + 1, NEIGHBOURS)
                    if found == NEIGHBOURS then
                        reach = distances[NEIGHBOURS - 1]
                    end
                end
            end
        end
        return found
    end

    local function tick()
        sort_by_cell()
        for index = 0, count - 1 do
            local boid = boids[index]
            local x, y, dx, dy, fx, fy = boid.x, boid.y, boid.dx, boid.dy, 0, 0
            for slot = 0, search(x, y, cells[index], places[index]) - 1 do
                local other, repulsion = sorted[nearest[slot]], 300 / (distances[slot] + 1)
                fx = fx + (other.dx - dx) * 0.05 - (other.x - x) * repulsion
                fy = fy + (other.dy - dy) * 0.05 - (other.y - y) * repulsion
            end
            dx, dy = at_full_speed(dx + fx * dt, dy + fy * dt)
            boid.x, boid.y, boid.dx, boid.dy = (x + dx * dt) % side, (y + dy * dt) % side, dx, dy
        end
    end
    return tick, function()
        return list(count, function(index)
            local boid = boids[index]
            return { index, boid.x, boid.y, boid.dx, boid.dy }
        end)
    end
end

return workloads
