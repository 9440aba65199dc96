// Doses syrup into the mixing tank, one recipe at a time.
FUNCTION_BLOCK Dosing
VAR_INPUT
    Start : BOOL;
    Recipe : INT;        // chosen on the operator panel
    FlowRate : REAL;     // litres a second
    Bottles : DINT;      // filled in this shift
    Rejects : DINT;
END_VAR
VAR_OUTPUT
    Valve : BOOL;
    Done : BOOL;
    RejectPercent : DINT;
END_VAR
VAR
    Step : INT;
    Dosed : REAL;
    Target : REAL;
    Litres : ARRAY[1..4] OF REAL := [12.5, 18.0, 22.5, 40.0];
END_VAR
VAR CONSTANT
    CycleSeconds : REAL := 0.01;
END_VAR

CASE Step OF
0:
    Done := FALSE;
    IF Start THEN
        Target := Litres[Recipe];
        Dosed := 0.0;
        Step := 10;
    END_IF;
10:
    Dosed := Dosed + FlowRate * CycleSeconds;
    IF Dosed = Target THEN
        Step := 20;
    END_IF;
20:
    Done := TRUE;
    IF NOT Start THEN
        Step := 0;
    END_IF;
END_CASE;

Valve := Step = 10;
RejectPercent := 100 * Rejects / Bottles;
END_FUNCTION_BLOCK
