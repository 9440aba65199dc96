
(* A step of a chart: whether it is active, for how long, since when, and whether it was a scan ago. *)
TYPE __STEP : STRUCT X : BOOL; T : TIME; since : TIME; was : BOOL; END_STRUCT; END_TYPE
