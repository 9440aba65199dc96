// Weighs each bottle, and steers it to a lane.
module reject_gate (
    input  wire        clk,
    input  wire        rst_n,
    input  wire        sample,
    input  wire [11:0] weight,
    input  wire [11:0] minimum,
    input  wire [1:0]  grade,
    output reg         underweight,
    output reg  [2:0]  lane,
    output reg  [7:0]  last_weight
);

  always @(weight) begin
    underweight = weight < minimum;
  end

  always @* begin
    case (grade)
      2'd0: lane = 3'b001;
      2'd1: lane = 3'b010;
      2'd2: lane = 3'b100;
    endcase
  end

  always @(posedge clk or negedge rst_n) begin
    if (!rst_n)
      last_weight <= 8'd0;
    else if (sample)
      last_weight <= weight;
  end

endmodule
