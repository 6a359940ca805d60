---@meta
-- The interpreter's own module, which is written in C and is for the SDK alone. It trusts its arguments.
--
-- A function `host_NAME` is the import of that name. Ids, rows and other lists cross as strings of their bytes. A
-- `presence` has a byte for each row, which is 0 if there is none. A batch lasts for the whole call, so making one
-- starts no collection before then.

---@class tw.Native: { [string]: function }
---@field new_layout fun(type: tw.FieldType): userdata What the functions for rows need to know of a type.
---@field decode_value fun(layout: userdata, bytes: string): any
---@field encode_value fun(layout: userdata, value: any, subject: string, is_new: boolean?): string
---@field decode_rows fun(layout: userdata, bytes: string, count: integer, presence: string?, is_batch: true?): any[]
---@field encode_rows fun(layout: userdata, rows: any[], count: integer, presence: string?, are_new: boolean?): string
---@field decode_columns fun(layout: userdata, bytes: string, count: integer, presence: string?, is_batch: true?): table
---@field encode_columns fun(layout: userdata, columns: table, count: integer, presence: string?): string
---@field iterate fun(...: any[]): function Each call of its result gives the next item of every array.
---@field new_port fun(number: integer, is_written: boolean, ...: userdata): userdata Keep its layouts alive with it.
---@field running_threads fun(): thread[] The running coroutine, the one that resumed it, and so on.
---@field name_functions fun(chunk: function, names: table<integer, string>) Lets the host show them by name.
---@field fail fun(message: string, ...: string) Ends the host's call as a fault, with these frames.
---@field is_running fun(): boolean False while the plugin is being built.
local native = {}

return native
