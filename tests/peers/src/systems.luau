-- The work of `kernels.rs`, on a list of tables.
local sqrt = math.sqrt

local BEACONS = {
    { x = 60, y = 10, z = -20 },
    { x = -45, y = 55, z = 5 },
    { x = 5, y = -70, z = 30 },
    { x = -30, y = -25, z = -60 },
    { x = 25, y = 40, z = 65 },
    { x = -75, y = -5, z = 40 },
    { x = 35, y = -45, z = -45 },
    { x = 0, y = 20, z = -5 },
}

local systems = {}

function systems.move(entities, dt)
    for _, entity in entities do
        local position, velocity = entity.position, entity.velocity
        position.x += velocity.x * dt
        position.y += velocity.y * dt
        position.z += velocity.z * dt
    end
end

function systems.steer(entities, dt)
    for _, entity in entities do
        local position, velocity = entity.position, entity.velocity
        local px, py, pz = position.x, position.y, position.z
        local vx, vy, vz = velocity.x, velocity.y, velocity.z
        local fx, fy, fz = 0, 0, 0
        for _, beacon in BEACONS do
            local x, y, z = beacon.x - px, beacon.y - py, beacon.z - pz
            local distance = sqrt(x * x + y * y + z * z) + 0.001
            local strength = 0
            if distance < 70 then
                strength = -40 / (distance * distance)
            elseif distance < 120 then
                x, y, z = -y, x, 0.25 * z
                strength = 0.5 / (sqrt(x * x + y * y + z * z) + 0.001)
            elseif x * vx + y * vy + z * vz < 0 then
                strength = 1.5 / distance
            end
            fx, fy, fz = fx + x * strength, fy + y * strength, fz + z * strength
        end
        vx, vy, vz = vx + fx * dt, vy + fy * dt, vz + fz * dt
        local speed = sqrt(vx * vx + vy * vy + vz * vz)
        local scale = if speed > 6 then 6 / speed else 1
        velocity.x, velocity.y, velocity.z = vx * scale, vy * scale, vz * scale
    end
end

return systems
