-- What a system can list in `uses`.

---Gives what the system is passed. `rows` is nil for a question, which comes before the query.
---@alias tw.Open fun(rows: integer?, dt: number): any
---Hands the host what the system left, and lets go of it.
---@alias tw.Close fun(is_run: boolean)

---@class tw.Use
---@field ports integer How many it takes.
---@field declare fun(system: integer)
---@field bind fun(port: integer): tw.Open, tw.Close? Called once for each system, with its first port.
---@field is_query? boolean

local use = {}

---A use of one port, whose handle is the same in every call.
---@param declare fun(system: integer)
---@param class table
---@param make fun(port: integer): table, tw.Close?
---@return tw.Use
function use.of_handle(declare, class, make)
  return {
    ports = 1,
    declare = declare,
    bind = function(port)
      local handle, close = make(port)
      setmetatable(handle, class)
      return function()
        return handle
      end, close
    end,
  }
end

---A handle that needs nothing but its port.
---@param port integer
---@return table
function use.with_port(port)
  return { port = port }
end

return use
