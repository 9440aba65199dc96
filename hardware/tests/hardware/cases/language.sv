// Each finding here shows that a width or a value was worked out rightly.

//// constant functions, with recursion and early exits
module top (input logic [4:0] a, output logic [log2(17)-1:0] fits, output logic [first_set(8'h10)-1:0] narrow);
  function automatic int log2(int n);
    return n <= 1 ? 0 : 1 + log2((n + 1) / 2);
  endfunction
  function automatic int first_set(logic [7:0] bits);
    for (int i = 0; i < 8; i++) if (bits[i]) return i;
    return 0;
  endfunction
  assign fits = a;
  assign narrow = a; //! width-truncation
endmodule

//// packages in any order, structs and patterns
module top import shapes::*; (input word_t word, output logic [2:0] tag, output logic [SETTINGS.bits-1:0] cut);
  assign tag = word.tag;
  assign cut = word.data; //! width-truncation
endmodule
package shapes;
  typedef struct packed { logic [2:0] tag; logic [sizes::BYTE-1:0] data; } word_t;
  typedef struct packed { int depth; int bits; } settings_t;
  localparam settings_t SETTINGS = '{bits: $bits(word_t) - 4, default: 0};
endpackage
package sizes;
  localparam BYTE = 2 ** 3;
endpackage

//// one finding for a place, whatever the instances
module top (input logic [15:0] a, output logic [7:0] x, y, z);
  cut #(8) fits (a[7:0], x);
  cut #(12) wide (a[11:0], y);
  cut wider (a, z);
  defparam wider.W = 16;
endmodule
module cut #(parameter W = 1) (input logic [W-1:0] i, output logic [7:0] o);
  assign o = i; //! width-truncation
endmodule

//// interfaces carry their parameters and their drivers
interface link #(parameter W = 4);
  logic [W-1:0] data;
  modport source (output data);
  modport sink (input data);
endinterface
module top (input logic [7:0] a, output logic [3:0] y);
  link #(8) bus[2] ();
  sender first (bus[0], a);
  sender second (bus[1], a);
  sender third (bus[1], a); //! multiple-drivers
  receiver last (bus[0], y);
endmodule
module sender (link.source out, input logic [7:0] a);
  assign out.data = a;
endmodule
module receiver (link.sink in, output logic [3:0] y);
  assign y = in.data; //! width-truncation
endmodule

//// generate blocks are named, and switched-off ones are silent
module top #(parameter MODE = "fast") (input logic [3:0] a, output logic y, z);
  for (genvar i = 0; i < 4; i++) begin : stage
    logic sum;
    if (i == 0) assign sum = a[0];
    else assign sum = stage[i-1].sum ^ a[i];
  end
  assign y = stage[3].sum;
  case (MODE)
    "slow": assign z = a[9];
    "fast": assign z = a[4]; //! index-out-of-range
  endcase
endmodule

//// type parameters, reals and arrays of instances
module top (input logic [7:0] a, output logic [7:0] y, output logic [$clog2($rtoi(50e6 / 1e6))-1:0] n);
  pass #(.T(logic [1:0])) lanes [3:0] (.i(a), .o(y));
  assign n = 64; //! width-truncation
endmodule
module pass #(parameter type T = logic) (input T i, output T o);
  assign o = i;
endmodule

//// a finding in a macro points at its call
`define COPY(to, from) assign to``_o = from``_i;
`define HINT /``* synopsys keep *``/
module top (input logic [7:0] a_i, output logic [3:0] y_o);
  `HINT
  `COPY(y, a) //! width-truncation
endmodule

//// a conditional may split a construct
`resetall
`ifdef WIDE
module top #(parameter W = 16) (input wire [W-1:0] i, output wire o);
`else
module top #(parameter W = 8) (input wire [W-1:0] i, output wire o);
`endif
  assign o = ^i;
endmodule

//// casts by a computed size, and nested selections in a memory write
module top #(parameter W = 8) (input logic clk, input logic [1:0][3:0] at, input logic [15:0] d, output logic [2:0] z, output logic [15:0] q);
  logic [15:0] mem [8];
  assign z = $clog2(W)'(0);
  always_ff @(posedge clk) for (int i = 0; i < 2; i++) mem[at[1][2:0]][i*8 +: 8] <= d[i*8 +: 8];
  assign q = mem[at[0][2:0]];
endmodule

//// tasks, loops that stop early, and gates
module top (input logic [3:0] a, output logic [1:0] first, output logic found, output wire both);
  task automatic search(input logic [3:0] bits, output logic [1:0] index);
    index = 0;
    foreach (bits[i]) if (bits[i]) begin
      index = i;
      break;
    end
  endtask
  always_comb begin
    search(a, first);
    found = 0;
    for (int i = 0; i < 4 && !found; i++) found = a[i];
  end
  and (both, a[0], a[1]);
endmodule

//// test benches and checkers are exempt
module top_tb;
  reg clk = 0;
  reg [1:0] n;
  always #5 clk = ~clk;
  always @(posedge clk) n = 8'd200;
  initial #100 $finish;
endmodule
module watcher (input logic clk, input logic [7:0] a);
  logic [3:0] seen;
  always @(posedge clk) seen = a;
  always @(posedge clk) assert (seen != 3);
endmodule

//// a name alone exempts nothing
module tb_core (input logic clk, input logic [7:0] a, output logic [3:0] y);
  initial if ($bits(a) != 8) $finish;
  always @(posedge clk) #1 y <= a; //! width-truncation
endmodule

//// the initialiser of a static variable acts once
module top (input logic clk, output logic tick);
  always @(posedge clk) begin
    reg [3:0] divider = 0;
    divider <= divider + 1;
    tick <= divider == 0;
  end
endmodule

//// sizes that a user must give say nothing about widths
module top #(parameter DATA_WIDTH = 0) (input logic [7:0] a, output logic [DATA_WIDTH:0] y);
  cut #(DATA_WIDTH + 1) u (a, y);
endmodule
module cut #(parameter W = 8) (input logic [7:0] i, output logic [W-1:0] o);
  assign o = i;
endmodule

//// a top's interface port has the interface's defaults
interface link #(parameter W = 8);
  logic [W-1:0] data;
endinterface
module top (link in, input logic en, output logic [3:0] y, output logic z);
  assign y = in.data;
  if (in.W > 4) always_comb if (en) z = in.data[0]; //! inferred-latch
endmodule

//// a simulation model is exempt
module flash_model (input wire clk, select, output reg busy);
  always @(posedge clk) busy <= #1 1;
  always @(posedge select) busy <= #1 0;
endmodule
