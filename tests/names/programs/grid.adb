with Interfaces.C; with System;
procedure Grid is
   function Malloc (Size : Interfaces.C.size_t) return System.Address
     with Import, Convention => C, External_Name => "malloc";
   Kept : System.Address with Volatile;
   package Cells is
      procedure Grow;
   end Cells;
   package body Cells is
      procedure Grow is
      begin
         Kept := Malloc (1001);
      end Grow;
   end Cells;
begin
   Cells.Grow;
end Grid;
