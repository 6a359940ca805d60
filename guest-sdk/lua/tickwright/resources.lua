-- Resources, private state and settings, each of which a system is given as one row.

local native = require("tickwright.native")
local views = require("tickwright.views")

local resources = {}

---@param view tw.View<any>
---@param is_written boolean
---@param declare fun(system: integer, view: integer)
---@return tw.Use
local function value_use(view, is_written, declare)
  return {
    ports = 1,
    declare = function(system)
      declare(system, views.declare(view))
    end,
    bind = function(port)
      local before, row
      return function()
        before = native.host_read_value(port)
        local fresh = native.decode_value(view.layout, before)
        -- It is one table in every call, so that a coroutine which holds it does not write to a stale copy.
        row = row or fresh
        for _, member in ipairs(view.type.members) do
          row[member.key] = fresh[member.key]
        end
        return row
      end, function(is_run)
        local after = native.encode_value(view.layout, row, view.name)
        if not (is_written and is_run) then
          views.check_unchanged(view, before, after)
        elseif after ~= before then
          native.host_write_value(port, after)
        end
        before = nil
      end
    end,
  }
end

---@param access tw.Access<any> Of a resource, or of settings.
---@return tw.Use
function resources.shared(access)
  if access.view.kind == "settings" then
    return value_use(access.view, false, native.host_settings)
  end
  return value_use(access.view, access.mode == views.WRITE, function(system, view)
    native.host_shared_resource(system, view, access.mode)
  end)
end

---A resource that only this system sees, and that outlasts reloads and faults.
---@param resource tw.View<any>
---@return tw.Use
function resources.state(resource)
  return value_use(views.check("tw.state()", resource, "resource"), true, native.host_private_resource)
end

return resources
