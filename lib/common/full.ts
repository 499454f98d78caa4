/**
 * An object that has even its optional fields, if only as `undefined`. What is copied often is kept so: on Node 20 a
 * spread that adds a field makes a new hidden class each time, which slows all the code that then meets the object.
 */
export type Full<Fields> = { readonly [Name in keyof Fields & string]: Fields[Name] };
