//! The code that the clone rules' examples are copies of.

macro_rules! python {
    ($name:literal, $samples:literal, $total:literal $(, $extra:literal)?) => {
        concat!(
            "def ", $name, "(", $samples, ", limit):\n",
            "    ", $total, " = 0\n",
            "    count = 0\n",
            "    for sample in ", $samples, ":\n",
            "        if sample is None or sample.value > limit:\n",
            "            continue\n",
            $("        ", $extra, "\n",)?
            "        ", $total, " += sample.value * sample.weight\n",
            "        count += 1\n",
            "    if count == 0:\n",
            "        raise ValueError('no samples')\n",
            "    return round(", $total, " / count, 2)\n\n",
        )
    };
}

macro_rules! st {
    ($name:literal, $run:literal) => {
        concat!(
            "FUNCTION_BLOCK ", $name, "\n",
            "VAR_INPUT start, stop : BOOL; level, high : INT; END_VAR\n",
            "VAR_OUTPUT ", $run, " : BOOL; speed : INT; END_VAR\n",
            "IF start AND NOT stop AND (level < high - 5) THEN\n",
            "    ", $run, " := TRUE;\n",
            "    speed := LIMIT(10, (high - level) * 4, 100);\n",
            "ELSIF stop OR level >= high THEN\n",
            "    ", $run, " := FALSE;\n",
            "    speed := 0;\n",
            "END_IF;\n",
            "END_FUNCTION_BLOCK\n\n",
        )
    };
}

macro_rules! verilog {
    ($name:literal, $count:literal) => {
        concat!(
            "module ", $name, "(input clk, input rst, input [7:0] top, output reg [7:0] ", $count, ", output wrap);\n",
            "  assign wrap = ", $count, " == top;\n",
            "  always @(posedge clk)\n",
            "    if (rst || wrap) ", $count, " <= 8'd0;\n",
            "    else ", $count, " <= ", $count, " + 8'd1;\n",
            "endmodule\n\n",
        )
    };
}

pub(super) use {python, st, verilog};
