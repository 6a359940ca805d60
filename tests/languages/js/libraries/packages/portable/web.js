export const platform = "web";
